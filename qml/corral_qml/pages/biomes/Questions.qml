pragma ComponentBehavior: Bound
import QtQuick
import QtQuick.Layouts
import "../.."
import "../../controls"

ColumnLayout {
    id: questions

    required property var vm
    readonly property var view: vm.view

    spacing: 0

    Slots {
        id: asked
        items: questions.view.questions
    }
    Empty {
        Layout.fillWidth: true
        Layout.fillHeight: true
        visible: asked.count === 0
        symbol: "vote"
        title: qsTr("No questions yet")
        text: qsTr("Each member signs a verdict: agree, disagree or abstain. One of them collects these and reports to you.")
    }
    Scroll {
        id: scroll
        visible: asked.count > 0
        activeFocusOnTab: true
        follows: true
        topPadding: Theme.l
        padding: Theme.l
        Accessible.name: qsTr("Questions asked")

        Repeater {
            model: asked.count

            Ballot {
                required property int index
                question: asked.seen[index]
            }
        }
    }
    Divider {}
    Composer {
        vm: questions.vm
        label: qsTr("Question")
        action: qsTr("Ask")
        placeholder: qsTr("A question to agree or disagree with")
        onSent: scroll.atEnd = true
    }
}
