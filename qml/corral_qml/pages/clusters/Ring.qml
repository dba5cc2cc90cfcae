pragma ComponentBehavior: Bound
import QtQuick
import QtQuick.Layouts
import QtQuick.Shapes
import "../.."
import "../../controls"

// The seats around the majority. A spoke joins it to each member who agrees.
ColumnLayout {
    id: ring

    required property var view
    readonly property var seats: view.seats
    readonly property bool few: seats.length <= 4  // there is room for names
    readonly property int side: 264
    readonly property int hub: 38
    readonly property int orbit: few ? 80 : seats.length > 16 ? 108 : 96
    readonly property int seatSize: 2 * Math.floor(Math.min(few ? 16 : 13, Math.PI * orbit / Math.max(1, seats.length) - 1))
    readonly property real middle: few ? 120 : side / 2

    function at(index: int, radius: real): point {
        // Four stand as a square, so that each name lies above or below the ring.
        const angle = 2 * Math.PI * (index + (seats.length === 4 ? 0.5 : 0)) / Math.max(1, seats.length);
        return Qt.point(side / 2 + radius * Math.sin(angle), middle - radius * Math.cos(angle));
    }

    function spokes(tone: string, inner: real): var {
        return Array.from(seats).map((seat, index) => seat.tone === tone ? [at(index, inner), at(index, orbit)] : null).filter(Boolean);
    }

    Layout.fillWidth: false
    Layout.preferredWidth: side
    spacing: Theme.s

    Item {
        implicitWidth: ring.side
        implicitHeight: !ring.few ? ring.side : ring.seats.length === 2 ? 240 : 214
        Accessible.role: Accessible.Graphic
        Accessible.name: qsTr("Ring of seats: %1").arg(`${ring.view.tally} ${ring.view.verdict}`)

        Shape {
            anchors.fill: parent
            preferredRendererType: Shape.CurveRenderer

            ShapePath {
                strokeColor: Qt.alpha(Theme.outline, 0.5)
                strokeWidth: 1.5
                fillColor: "transparent"

                PathAngleArc {
                    centerX: ring.side / 2
                    centerY: ring.middle
                    radiusX: ring.orbit
                    radiusY: ring.orbit
                    sweepAngle: 360
                }
            }
            ShapePath {
                strokeColor: Qt.alpha(Theme.ok, ring.few ? 0.8 : 0.35)
                strokeWidth: ring.few ? 2 : 1
                fillColor: "transparent"

                PathMultiline {
                    paths: ring.spokes("ok", ring.hub)
                }
            }
            ShapePath {
                strokeColor: Theme.danger
                strokeWidth: 2
                strokeStyle: ShapePath.DashLine
                dashPattern: [1, 2.5]
                fillColor: "transparent"

                PathMultiline {
                    paths: ring.spokes("danger", ring.hub + 6)
                }
            }
        }
        Rectangle {
            x: ring.side / 2 - ring.hub
            y: ring.middle - ring.hub
            width: 2 * ring.hub
            height: width
            radius: ring.hub
            color: Theme.canvas
            border.color: Theme.divider

            Plain {
                anchors.centerIn: parent
                anchors.verticalCenterOffset: -7
                text: ring.view.tally
                strong: true
            }
            Plain {
                anchors.centerIn: parent
                anchors.verticalCenterOffset: 10
                text: ring.view.verdict
                size: Theme.small
                color: Theme.muted
            }
        }
        Repeater {
            model: ring.seats

            Seat {
                id: seat
                required property int index
                required property var modelData
                readonly property point place: ring.at(index, ring.orbit)
                readonly property point beyond: ring.at(index, ring.orbit + size / 2 + 9)

                x: Math.round(place.x - size / 2)
                y: Math.round(place.y - size / 2)
                mark: modelData
                size: ring.seatSize

                Plain {
                    readonly property real lean: (seat.place.x - ring.side / 2) / 3.5

                    x: (ring.few ? seat.size / 2 + lean : seat.beyond.x - seat.x) - width / 2
                    y: (ring.few ? seat.size / 2 + (seat.place.y < ring.middle ? -28 : 28) : seat.beyond.y - seat.y) - height / 2
                    width: Math.min(implicitWidth, 76)
                    text: ring.few ? seat.modelData.name : seat.modelData.number
                    size: ring.few ? Theme.small : 10
                    color: ring.few && seat.modelData.number ? Theme.text : Theme.muted
                    Accessible.ignored: true
                }
            }
        }
    }
    SeatKey {
        marks: ring.view.legend
        words: mark => mark.status
    }
    SeatKey {
        title: qsTr("Without a seat:")
        marks: ring.view.bench
        words: mark => marks.length <= 3 ? mark.name : mark.number
    }
}
