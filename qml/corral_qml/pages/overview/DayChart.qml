pragma ComponentBehavior: Bound
import QtQuick
import "../.."
import "../../controls"

// One stop for Tab: arrows walk the days and read each out, and Enter picks one.
Item {
    id: chart

    required property var days
    required property var axis
    property string day
    property int at: days.length - 1
    readonly property var current: days[Math.min(at, days.length - 1)]
    readonly property bool pointing: activeFocus || mouse.containsMouse
    readonly property string reading: current ? `${current.label}: ${current.value}, ${current.more}` : ""
    signal picked(string key)

    implicitHeight: 150
    activeFocusOnTab: true
    Accessible.role: Accessible.Chart
    Accessible.name: qsTr("Spending by day")
    Accessible.description: reading
    onReadingChanged: if (activeFocus) Accessible.announce(reading)

    Keys.onPressed: event => {
        const step = ({ [Qt.Key_Left]: -1, [Qt.Key_Right]: 1, [Qt.Key_Home]: -days.length, [Qt.Key_End]: days.length })[event.key];
        const picks = [Qt.Key_Return, Qt.Key_Enter, Qt.Key_Space].includes(event.key);
        event.accepted = picks || step !== undefined;
        if (step)
            at = Math.max(0, Math.min(Math.min(at, days.length - 1) + step, days.length - 1));
        else if (picks && !event.isAutoRepeat)
            picked(current.key);
    }

    TextMetrics {
        id: widest
        text: Array.from(chart.axis).reduce((a, b) => a.length > b.length ? a : b, "")
        font.pixelSize: Theme.small
    }
    Item {
        id: plot
        readonly property real step: width / Math.max(1, chart.days.length)

        anchors.fill: parent
        anchors.leftMargin: widest.width + Theme.m
        anchors.topMargin: Theme.s
        anchors.bottomMargin: 22

        Repeater {
            model: 3

            Rectangle {
                id: rule
                required property int index

                y: Math.round(index * plot.height / 2)
                width: plot.width
                height: 1
                color: Theme.divider

                Plain {
                    x: -width - Theme.s
                    anchors.verticalCenter: parent.verticalCenter
                    text: chart.axis[rule.index] ?? ""
                    size: Theme.small
                    color: Theme.muted
                    Accessible.ignored: true
                }
            }
        }
        Rectangle {
            x: Math.min(chart.at, chart.days.length - 1) * plot.step
            width: plot.step
            height: plot.height
            visible: chart.pointing
            radius: 3
            color: Theme.hover
            border.width: chart.activeFocus ? 2 : 0
            border.color: Theme.accent
        }
        Repeater {
            model: chart.days.length

            Rectangle {
                id: column
                required property int index
                readonly property var entry: chart.days[index] ?? chart.days[0]
                readonly property int back: chart.days.length - 1 - index

                x: Math.round((index + 0.5) * plot.step - width / 2)
                y: plot.height - height
                width: Math.round(Math.min(48, plot.step * 0.64))
                height: entry?.share > 0 ? Math.max(2, Math.round(plot.height * entry.share)) : 0
                topLeftRadius: 3
                topRightRadius: 3
                color: Qt.alpha(Theme.accent, chart.day && chart.day !== entry?.key ? 0.3 : 1)

                Loader {
                    x: Math.min((parent.width - width) / 2, plot.width - parent.x - width)
                    y: parent.height + 6
                    active: column.back % (chart.days.length > 30 ? 14 : chart.days.length > 7 ? 7 : 1) === 0
                    sourceComponent: Plain {
                        text: column.entry?.label ?? ""
                        size: Theme.small
                        color: Theme.muted
                        Accessible.ignored: true
                    }
                }
            }
        }
        MouseArea {
            id: mouse
            anchors.fill: parent
            hoverEnabled: true
            onPositionChanged: event => chart.at = Math.max(0, Math.floor(event.x / plot.step))
            onClicked: event => chart.picked(chart.days[Math.floor(event.x / plot.step)].key)
        }
    }
}
